"""Chats with an agent through the official OpenAI client, which reads its address and key from the environment."""

import openai

client = openai.OpenAI(max_retries=0)
print([model.id for model in client.models.list()])

first = client.chat.completions.with_raw_response.create(
    model="assistant", messages=[{"role": "user", "content": "run: echo $((6 * 7)) | tee answer"}]
)
reply = first.parse()
print(reply.choices[0].finish_reason, "42" in reply.choices[0].message.content, reply.usage.total_tokens > 0)

with client.chat.completions.stream(
    model="assistant",
    messages=[{"role": "user", "content": "say: one two three"}],
    extra_headers={"X-Rowhouse-Conversation": first.headers["X-Rowhouse-Conversation"]},
) as stream:
    print(stream.get_final_completion().choices[0].message.content)

for caller, model in [(client, "nobody"), (client.with_options(api_key="rh_wrong"), "assistant")]:
    try:
        caller.chat.completions.create(model=model, messages=[{"role": "user", "content": "hello"}])
    except openai.APIStatusError as error:
        print(type(error).__name__)
