"""Speed, memory and accuracy of skts beside its peers."""
