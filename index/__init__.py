"""The archive at rest: Parquet shards, commit logs, the fitted model and FAISS indexes."""
