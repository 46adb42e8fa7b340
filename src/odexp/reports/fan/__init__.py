"""The tables and figures of Fan et al., who outline the disc with a structured forest."""
