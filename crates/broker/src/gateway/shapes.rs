//! What a request to a model may hold.
//!
//! Providers can search the web, fetch URLs, call MCP servers, open stored files and fall back to other
//! models. Each is a way past a box's egress rules, and new ones appear all the time. So these tables list what
//! is harmless and what a policy can allow, and all else is refused. Names must match exactly, because some
//! servers read `Model` as `model`.

use self::Shape::{Any, Dropped, Fields, Input, List, Picture, ProviderTool, Typed, Word};

pub(super) enum Shape {
    /// Nothing that the provider acts on: a setting, a schema, a call's arguments.
    Any,
    /// Not needed, and taken out.
    Dropped,
    /// One of these words, which have spaces between them.
    Word(&'static str),
    /// A picture, whose data is at this JSON pointer if it is inline.
    Picture(&'static str, &'static Shape),
    /// A URL that holds its own data, or one on the web, which needs permission.
    Input,
    /// Has the provider run a tool, or tells it of an earlier run. It needs permission.
    ProviderTool(&'static Shape),
    /// A list of these, or plain text.
    List(&'static Shape),
    /// An object with only these fields. Each row has names, separated by spaces, and their shape.
    Fields(&'static [(&'static str, &'static Shape)]),
    /// An object whose `type` picks a row in the same way. `-` stands for no type.
    Typed(&'static [(&'static str, &'static Shape)]),
}

pub(super) static OPENAI: Shape = Fields(&[
    ("model stream stream_options max_tokens max_completion_tokens n stop seed user safety_identifier", &Any),
    ("temperature top_p top_k min_p frequency_penalty presence_penalty repetition_penalty logit_bias", &Any),
    ("logprobs top_logprobs response_format reasoning reasoning_effort thinking verbosity", &Any),
    ("parallel_tool_calls prompt_cache_key prompt_cache_retention store", &Any),
    ("web_search_options", &ProviderTool(&Fields(&[("search_context_size user_location", &Any)]))),
    ("messages", &List(&OPENAI_MESSAGE)),
    ("tools", &List(&OPENAI_TOOL)),
    ("tool_choice", &OPENAI_TOOL),
]);

static OPENAI_TOOL: Shape = Typed(&[
    ("function custom", &Fields(&[("type function custom cache_control", &Any)])),
    ("web_search browser_search code_interpreter", &ProviderTool(&Fields(&[("type", &Any)]))),
]);

static OPENAI_MESSAGE: Shape = Fields(&[
    ("role name refusal annotations tool_calls tool_call_id cache_control", &Any),
    ("reasoning reasoning_content reasoning_details extra_content", &Any),
    ("content", &List(&OPENAI_PART)),
]);

static OPENAI_PART: Shape = Typed(&[
    ("text refusal", &Fields(&[("type text refusal cache_control", &Any)])),
    (
        "image_url",
        &Picture(
            "/image_url/url",
            &Fields(&[("type", &Any), ("image_url", &Fields(&[("url", &Input), ("detail", &Any)]))]),
        ),
    ),
    ("file", &Fields(&[("type", &Any), ("file", &Fields(&[("file_data", &Input), ("filename", &Any)]))])),
]);

pub(super) static ANTHROPIC: Shape = Fields(&[
    ("model stream max_tokens stop_sequences temperature top_p top_k", &Any),
    ("thinking output_config tool_choice cache_control", &Any),
    ("metadata", &Fields(&[("user_id", &Any)])),
    ("context_management", &Fields(&[("edits", &List(&ANTHROPIC_EDIT))])),
    ("system", &List(&ANTHROPIC_BLOCK)),
    ("messages", &List(&Fields(&[("role", &Any), ("content", &List(&ANTHROPIC_BLOCK))]))),
    ("tools", &List(&ANTHROPIC_TOOL)),
]);

// Not compaction, which the provider bills apart from the usage that it reports.
static ANTHROPIC_EDIT: Shape = Typed(&[(
    "clear_thinking_20251015 clear_tool_uses_20250919",
    &Fields(&[("type keep trigger clear_at_least clear_tool_inputs exclude_tools", &Any)]),
)]);

static ANTHROPIC_TOOL: Shape = Typed(&[
    (
        "- custom",
        &Fields(&[
            ("type name description input_schema input_examples strict cache_control", &Any),
            ("eager_input_streaming defer_loading", &Any),
        ]),
    ),
    ("web_search_20250305 web_search_20260209 web_search_20260318", &ANTHROPIC_PROVIDER_TOOL),
    ("web_fetch_20250910 web_fetch_20260209 web_fetch_20260309 web_fetch_20260318", &ANTHROPIC_PROVIDER_TOOL),
    ("code_execution_20250825 code_execution_20260120 code_execution_20260521", &ANTHROPIC_PROVIDER_TOOL),
]);

static ANTHROPIC_PROVIDER_TOOL: Shape = ProviderTool(&Fields(&[
    ("type name strict allowed_callers cache_control", &Any),
    ("max_uses allowed_domains blocked_domains user_location citations max_content_tokens use_cache", &Any),
]));

static ANTHROPIC_BLOCK: Shape = Typed(&[
    ("text", &Fields(&[("type text citations cache_control", &Any)])),
    ("thinking redacted_thinking", &Fields(&[("type thinking signature data", &Any)])),
    ("tool_use", &Fields(&[("type id name input caller cache_control", &Any)])),
    (
        "tool_result",
        &Fields(&[("type tool_use_id is_error cache_control", &Any), ("content", &List(&ANTHROPIC_BLOCK))]),
    ),
    ("image", &Picture("/source/data", &ANTHROPIC_FILE)),
    ("document", &ANTHROPIC_FILE),
    ("tool_reference", &Fields(&[("type tool_name cache_control", &Any)])),
    ("server_tool_use", &ProviderTool(&Fields(&[("type id name input caller cache_control", &Any)]))),
    ("web_search_tool_result code_execution_tool_result", &ANTHROPIC_PROVIDER_RESULT),
    ("bash_code_execution_tool_result text_editor_code_execution_tool_result", &ANTHROPIC_PROVIDER_RESULT),
    (
        "web_fetch_tool_result",
        &ProviderTool(&Fields(&[
            ("type tool_use_id caller cache_control", &Any),
            ("content", &ANTHROPIC_FETCHED),
        ])),
    ),
]);

static ANTHROPIC_FILE: Shape =
    Fields(&[("type title context citations cache_control", &Any), ("source", &ANTHROPIC_SOURCE)]);

static ANTHROPIC_PROVIDER_RESULT: Shape =
    ProviderTool(&Fields(&[("type tool_use_id content caller cache_control", &Any)]));

static ANTHROPIC_FETCHED: Shape =
    Fields(&[("type url retrieved_at error_code", &Any), ("content", &ANTHROPIC_BLOCK)]);

static ANTHROPIC_SOURCE: Shape = Typed(&[
    ("base64 text", &Fields(&[("type media_type data", &Any)])),
    ("url", &Fields(&[("type", &Any), ("url", &Input)])),
]);

// An item's `id` could name one that the provider has stored for another user of the key, so none is passed on.
pub(super) static RESPONSES: Shape = Fields(&[
    (
        "model stream stream_options max_output_tokens user safety_identifier temperature top_p top_logprobs",
        &Any,
    ),
    ("reasoning text truncation parallel_tool_calls prompt_cache_key prompt_cache_retention", &Any),
    ("store metadata client_metadata", &Dropped),
    ("include", &List(&Word("reasoning.encrypted_content message.output_text.logprobs"))),
    ("input instructions", &List(&RESPONSES_ITEM)),
    ("tools", &List(&RESPONSES_TOOL)),
    ("tool_choice", &RESPONSES_TOOL),
]);

static RESPONSES_TOOL: Shape = Typed(&[
    ("function custom", &Fields(&[("type name description parameters format strict defer_loading", &Any)])),
    ("namespace", &Fields(&[("type name description", &Any), ("tools", &List(&RESPONSES_TOOL))])),
    ("local_shell apply_patch", &Fields(&[("type", &Any)])),
    ("tool_search", &Fields(&[("type execution description parameters", &Any)])),
    (
        "web_search web_search_preview",
        &ProviderTool(&Fields(&[(
            "type filters search_context_size search_content_types user_location external_web_access",
            &Any,
        )])),
    ),
]);

static RESPONSES_ITEM: Shape = Typed(&[
    (
        "- message",
        &Fields(&[("type role status phase", &Any), ("id", &Dropped), ("content", &List(&RESPONSES_PART))]),
    ),
    ("reasoning", &Fields(&[("type status summary content encrypted_content", &Any), ("id", &Dropped)])),
    (
        "function_call custom_tool_call local_shell_call apply_patch_call tool_search_call",
        &Fields(&[
            ("type status call_id name namespace arguments input action operation execution", &Any),
            ("id", &Dropped),
        ]),
    ),
    (
        "function_call_output custom_tool_call_output local_shell_call_output apply_patch_call_output",
        &Fields(&[("type status call_id name", &Any), ("id", &Dropped), ("output", &List(&RESPONSES_PART))]),
    ),
    (
        "additional_tools tool_search_output",
        &Fields(&[
            ("type status role call_id execution", &Any),
            ("id", &Dropped),
            ("tools", &List(&RESPONSES_TOOL)),
        ]),
    ),
    ("web_search_call", &ProviderTool(&Fields(&[("type status action", &Any), ("id", &Dropped)]))),
]);

static RESPONSES_PART: Shape = Typed(&[
    ("input_text output_text refusal", &Fields(&[("type text refusal annotations logprobs", &Any)])),
    ("input_image", &Picture("/image_url", &Fields(&[("type detail", &Any), ("image_url", &Input)]))),
    ("input_file", &Fields(&[("type filename", &Any), ("file_data file_url", &Input)])),
]);
