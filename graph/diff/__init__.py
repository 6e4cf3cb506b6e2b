"""What differs between two models. Nodes are paired by what they do and where they are; names only break ties."""
