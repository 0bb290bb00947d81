"""Text preprocessing: cleaning, tokenisation, language detection, lemmatisation and phrase detection."""
