"""What runs beside the peers, in their own environments: `python -m peers.MODULE JOB ARGUMENTS_AS_JSON`."""
