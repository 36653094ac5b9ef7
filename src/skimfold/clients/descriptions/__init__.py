"""What each agent client keeps where, and in which form."""
