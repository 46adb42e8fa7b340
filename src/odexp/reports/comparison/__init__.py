"""Tables and figures that compare any methods on the same photographs."""
