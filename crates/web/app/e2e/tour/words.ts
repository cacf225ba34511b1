// Names and texts that strain a layout. They have no place at which a line could break.

/** Valid wherever a lower-case name is. */
export const longName = (length = 40) => "wholesale".repeat(length).slice(0, length);

export const LONG_HOST = `${longName(60)}.${longName(30)}.invalid`;

export const LONG_TEXT = `Compare https://${LONG_HOST}/${longName(80)} with last year’s figures, and say what changed.`;
