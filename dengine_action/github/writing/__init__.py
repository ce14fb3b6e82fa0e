"""What D-Engine posts: comments, the bodies of PRs, and job summaries."""
