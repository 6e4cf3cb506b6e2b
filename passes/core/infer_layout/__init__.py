"""infer-layout, and the search for the layouts that leave the fewest Transposes."""
