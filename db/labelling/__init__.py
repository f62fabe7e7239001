"""People's work on items: the queue, labels, discussion, gold, guidelines and blindness."""
