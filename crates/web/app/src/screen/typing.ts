import type RFB from "@novnc/novnc";

/** X11's keysyms for the keys that a phone's keyboard cannot send, by their labels. */
export const touchKeys = { Esc: 0xff1b, Tab: 0xff09, Backspace: 0xff08, Enter: 0xff0d };

const SHIFT = 0xffe1;
const INSERT = 0xff63;
/** Keysyms by the codes of their keys. */
const MODIFIERS = {
  ShiftLeft: SHIFT,
  ShiftRight: 0xffe2,
  ControlLeft: 0xffe3,
  ControlRight: 0xffe4,
  AltLeft: 0xffe9,
  AltRight: 0xffea,
  MetaLeft: 0xffeb,
  MetaRight: 0xffec,
};

/** As keys if it is ASCII, which also reaches a field that refuses to be pasted into. */
export function typeText(rfb: RFB, text: string) {
  if (/[^ -~]/.test(text)) return pasteText(rfb, text);
  for (const character of text) rfb.sendKey(character.charCodeAt(0), null);
}

/** With Shift+Insert, which terminals and browsers both know. */
export function pasteText(rfb: RFB, text: string) {
  rfb.clipboardPasteFrom(text);
  // The Control of the member's own Ctrl+V is still down over there.
  releaseModifiers(rfb);
  rfb.sendKey(SHIFT, null, true);
  rfb.sendKey(INSERT, null);
  rfb.sendKey(SHIFT, null, false);
}

/** With their codes, as noVNC pressed them: TigerVNC ignores a release that matches no press. */
export function releaseModifiers(rfb: RFB) {
  for (const [code, keysym] of Object.entries(MODIFIERS)) rfb.sendKey(keysym, code, false);
}
