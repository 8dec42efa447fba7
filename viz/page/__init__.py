"""The step-through page. `story` works out all that it shows, and page.js shows it."""
