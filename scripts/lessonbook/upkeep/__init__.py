"""Jobs, audits and set-up."""
