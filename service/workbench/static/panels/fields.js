// Fields that each stand for one value in the request.

import { check, labelled, menu, textBox, typed } from "../controls.js";
import { lone, valueAt } from "../request.js";
import { state } from "../store.js";
import { setValue } from "../work.js";

export const given = (pointer) => lone(valueAt(state.request, pointer)) ?? undefined;

export const field = (words, pointer, placeholder) =>
  labelled(
    words,
    textBox(given(pointer), (text) => setValue(pointer, typed(text)), { "data-pointer": pointer, placeholder }),
  );

/** One that few want, and so is shown only if the request has it. */
export const rareField = (words, pointer) => given(pointer) !== undefined && field(words, pointer);

export const flag = (words, pointer, on = true) =>
  check(words, given(pointer) === on, (ticked) => setValue(pointer, ticked ? on : undefined), {
    "data-pointer": pointer,
  });

export const choice = (words, pointer, choices) =>
  labelled(
    words,
    menu(choices, given(pointer), (value) => setValue(pointer, value), { "data-pointer": pointer }),
  );
