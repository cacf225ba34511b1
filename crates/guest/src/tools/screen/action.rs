//! What a call of `screen` asks for. All is checked before anything starts or moves.

use rowhouse_contract::proto::Fault;
use rowhouse_rfb::Size;
use serde_json::Value;

use super::TOOL;
use crate::desktop::{Button, Chord, Point};
use crate::tools::arguments::Arguments;

const TYPED_CHARACTERS: usize = 10_000;
const CHORDS: usize = 100;

/// Notches of the wheel.
const USUAL_SCROLL: u8 = 3;
const LONGEST_SCROLL: u8 = 50;

pub(super) enum Action<'a> {
    Screenshot,
    Click { at: Point, button: Button, times: u8, holding: Chord },
    Move(Point),
    Drag { from: Point, to: Point },
    Type(&'a str),
    Press(Vec<Chord>),
    Run(&'a str),
}

impl<'a> Action<'a> {
    pub(super) fn of(arguments: &'a Arguments) -> Result<Self, Fault> {
        let (name, text) = (arguments.text("action"), arguments.text("text"));
        let point = |x: &str, y: &str| {
            let pixel = |name: &str| {
                arguments
                    .all()
                    .get(name)
                    .and_then(Value::as_u64)
                    .map(|it| u16::try_from(it).unwrap_or(u16::MAX))
            };
            let missing =
                || Fault::new(format!("`{name}` needs `{x}` and `{y}`."), "Count pixels from the top left.");
            pixel(x).zip(pixel(y)).map(|(x, y)| Point { x, y }).ok_or_else(missing)
        };
        let click = |button, times, holding: &str| {
            Ok(Self::Click { at: point("x", "y")?, button, times, holding: Chord::parse(holding)? })
        };
        let too_long =
            |most: String| Fault::new(format!("`{name}` takes at most {most}."), "Send it in parts.");
        match name {
            "screenshot" => Ok(Self::Screenshot),
            "click" | "left_click" => click(Button::Left, 1, text),
            "double_click" => click(Button::Left, 2, text),
            "triple_click" => click(Button::Left, 3, text),
            "middle_click" => click(Button::Middle, 1, text),
            "right_click" => click(Button::Right, 1, text),
            "scroll" => wheel(text).and_then(|(button, notches)| click(button, notches, "")),
            "move" => point("x", "y").map(Self::Move),
            "drag" => Ok(Self::Drag { from: point("x", "y")?, to: point("to_x", "to_y")? }),
            "type" | "key" | "run" if text.is_empty() => {
                Err(Fault::new(format!("`{name}` needs `text`."), "Say what to type, press or run."))
            }
            "type" if text.chars().count() > TYPED_CHARACTERS => {
                Err(too_long(format!("{TYPED_CHARACTERS} characters")))
            }
            "type" => Ok(Self::Type(text)),
            "key" if text.split_whitespace().count() > CHORDS => Err(too_long(format!("{CHORDS} keys"))),
            "key" => {
                let joined = text.replace(" + ", "+");
                joined.split_whitespace().map(Chord::parse).collect::<Result<_, _>>().map(Self::Press)
            }
            "run" => Ok(Self::Run(text)),
            _ => Err(Fault::new(
                format!("There is no action `{name}`."),
                format!("Use {}.", TOOL.parameters[0].description),
            )),
        }
    }

    pub(super) fn check_within(&self, Size { width, height }: Size) -> Result<(), Fault> {
        let points = match *self {
            Self::Click { at, .. } | Self::Move(at) => [at, at],
            Self::Drag { from, to } => [from, to],
            _ => return Ok(()),
        };
        if points.iter().all(|point| point.x < width && point.y < height) {
            return Ok(());
        }
        let cause = format!("That is outside the screen, which is {width} by {height} pixels.");
        Err(Fault::new(cause, "Take a screenshot, and count pixels from its top left."))
    }
}

/// Reads such as `down 3`.
fn wheel(text: &str) -> Result<(Button, u8), Fault> {
    let (mut button, mut notches) = (Button::WheelDown, USUAL_SCROLL);
    for word in text.to_lowercase().split_whitespace() {
        match (word, word.parse()) {
            ("up", _) => button = Button::WheelUp,
            ("down", _) => button = Button::WheelDown,
            ("left", _) => button = Button::WheelLeft,
            ("right", _) => button = Button::WheelRight,
            (_, Ok(count @ 1..=LONGEST_SCROLL)) => notches = count,
            _ => {
                let remedy =
                    format!("Give up, down, left or right, and 1 to {LONGEST_SCROLL} notches: `down 3`.");
                return Err(Fault::new(format!("`scroll` cannot read `{word}`."), remedy));
            }
        }
    }
    Ok((button, notches))
}
