"""Questions about a snapshot: selecting, aligning, reducing, comparing and diagnosing."""
