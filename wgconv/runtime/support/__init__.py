"""What the rest of the runtime stands on, none of which touches a GPU."""
