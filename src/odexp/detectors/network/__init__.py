"""Two U-Nets: one finds disc and fovea in the whole field, and one outlines disc and cup in a crop."""
