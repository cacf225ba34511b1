//! The fronts: REST, SSE, the OpenAI API and the web app.
