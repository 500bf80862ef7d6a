"""From the queue of jobs to stored verdicts and reasons."""
