"""Who may reach the app, and what each of them may do."""
