"""What people do with answers: checking claims, writing reports, correcting tags and comparing methods."""
