"""Reading other tools' lessons and the user's documents into the store."""
