"""What each op yields and costs: shared formulas, and a folder that binds them for each front end."""
