// Unpacks the profile and starts the page.

import { App } from "./app.js";
import { unpack } from "./model/data.js";
import { Profile } from "./model/profile.js";
import { notice } from "./widgets/dom.js";

async function start() {
  const data = await unpack(document.getElementById("profile")?.textContent ?? "");
  document.title = `${data.title} · callgrind-view`;
  new App(new Profile(data)).start();
}

start().catch((error) => {
  const advice = "The file may be cut short, or this browser may be older than 2023.";
  document.body.replaceChildren(notice("The profile cannot be shown", `${advice} \`${error}\``));
  throw error;
});
