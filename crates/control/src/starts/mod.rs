//! The ways in which a workflow starts other than by hand: by a schedule, by a trigger and from a conversation.

mod tool;
