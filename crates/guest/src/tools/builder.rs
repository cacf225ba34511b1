//! The Builder's tools. They run at the edge, which knows them for the Builder's box alone.

use super::catalog::{Kind, Tool, optional, required};
use super::platform;

pub(super) static TOOLS: [Tool; 2] = [
    Tool {
        name: "hand_in",
        description: "Hand in the cases, and then a draft to be tested on them.",
        parameters: &[
            required("kind", "cases, workflow, skill or agent"),
            required("text", "The whole file."),
            optional("summary", Kind::Text, "Of a draft: what it does, in a few plain sentences."),
        ],
        example: r#"{"kind": "cases", "text": "[[case]]\nname = \"adds\"\n…"}"#,
        run: |call| Box::pin(platform::run(call, "hand_in")),
    },
    Tool {
        name: "look_up",
        description: "Get a connector's tools with their schemas, or the text of one of the member's workflows.",
        parameters: &[required("kind", "connector or workflow"), required("name", "Its name.")],
        example: r#"{"kind": "connector", "name": "tracker"}"#,
        run: |call| Box::pin(platform::run(call, "look_up")),
    },
];
