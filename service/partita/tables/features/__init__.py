"""From a table to the matrix that is clustered: column choice, then statistics, then the plan."""
