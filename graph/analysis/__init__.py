"""What can be known without running the model: types, shapes, constants, validity and cost."""
