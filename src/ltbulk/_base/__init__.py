"""What every other part uses: statuses and errors, Ragged, option checks and workers."""
