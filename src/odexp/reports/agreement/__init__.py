"""The tables and figures of `odexp agreement`, which sets measurements against a grader's."""
