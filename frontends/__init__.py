"""Models in, as graphs; graphs out, as Relay or Relax source."""
