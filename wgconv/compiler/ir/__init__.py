"""The intermediate representation: what every front end makes, and all later stages work on."""
