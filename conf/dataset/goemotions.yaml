name: goemotions
