"""From a hook's payload or a transcript to stored events and a reply."""
