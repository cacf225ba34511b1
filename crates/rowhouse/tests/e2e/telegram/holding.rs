//! A message with a credential in it waits in the chat, and is stored nowhere.

use super::*;
use crate::held::{planted_token, spent_token};

#[tokio::test]
async fn a_message_with_a_credential_waits_in_the_chat_and_goes_once_as_chosen() {
    let Scene { mut stack, api, ada, chat, model: _model } = Scene::set().await;
    let token = planted_token();
    let said = chat.say(&format!("say: use {token} now"))["message"].take();
    let question = chat.sees("stored as $GITLAB_TOKEN, which is sent only to gitlab.com").await;
    assert_eq!(question["reply_parameters"]["message_id"], said["message_id"]);
    assert!(items(&ada, "conversations").await.is_empty() && !stack.stored().contains(&token));

    stack.restart().await;
    let ada = ada.on(&stack);
    chat.press(&question, "Store it and send");
    chat.press(&question, "Store it and send");
    chat.sees("Sent as: say: use $GITLAB_TOKEN now").await;
    let is_gone = async || {
        api.calls("deleteMessage", 200).into_iter().find(|it| it["message_id"] == said["message_id"])
    };
    eventually("the message is taken out of the chat", is_gone).await;
    eventually("both presses are answered", async || api.calls("answerCallbackQuery", 200).get(1).map(drop))
        .await;
    let conversation = at_rest(&ada).await;
    let secrets = items(&ada, "secrets").await;
    assert_eq!((secrets.len(), &secrets[0]["preset"]), (1, &json!("gitlab")));

    let has_come = async |count: usize| {
        eventually("it has arrived", async || {
            (prompts(&ada, &conversation).await.len() == count).then_some(())
        })
        .await;
    };
    chat.say(&format!("postgres://ada:{token}@db.example.com"));
    chat.press(&chat.sees("$GITLAB_TOKEN_2").await, "Send without it");
    has_come(2).await;
    chat.say(&spent_token());
    chat.press(&chat.sees("an npm token").await, "Send as it is");
    has_come(3).await;
    chat.send(json!({ "text": "That one.", "reply_to_message": said }));
    has_come(4).await;
    let prompts = prompts(&ada, &conversation).await;
    assert_eq!(
        prompts[..3],
        ["say: use $GITLAB_TOKEN now", "postgres://ada:[removed]@db.example.com", &spent_token()]
    );
    assert!(prompts[3].as_str().unwrap().contains("> say: use [removed] now"));
}
