"""The tables and figures of Zhou et al., who find the disc by local feature spectrum analysis."""
