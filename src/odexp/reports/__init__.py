"""Tables and figures, made from what runs and predictions folders recorded."""
