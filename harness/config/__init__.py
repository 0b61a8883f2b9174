"""Options, profiles and folders. Every pytest run imports the options, so this file imports nothing."""
