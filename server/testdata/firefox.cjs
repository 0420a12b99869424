// The main path of the page in Firefox, by real keys and clicks. TestPageInFirefox runs it.

const puppeteer = require("puppeteer-core");

const [executablePath, url, token, file] = process.argv.slice(2);

async function walk(page) {
  const shows = (selector, text = "") =>
    page.waitForFunction((s, t) => [...document.querySelectorAll(s)].find((e) => e.checkVisibility() && e.textContent.includes(t)), {}, selector, text);
  // An element is at rest once it has the same place in two frames, and nothing covers it.
  const atRest = async (s, t) => {
    const e = [...document.querySelectorAll(s)].find((e) => e.checkVisibility() && e.textContent.includes(t));
    if (!e) return false;
    const middle = () => ((r) => [r.x + r.width / 2, r.y + r.height / 2])(e.getBoundingClientRect());
    if (!e.contains(document.elementFromPoint(...middle()))) e.scrollIntoView({ block: "center" });
    const place = middle();
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    return String(place) === String(middle()) && e.contains(document.elementFromPoint(...place)) && place;
  };
  const clicks = async (selector, text = "") => page.mouse.click(...(await (await page.waitForFunction(atRest, {}, selector, text)).jsonValue()));
  const asks = async (text) => {
    await page.keyboard.type(text);
    await shows("#send:enabled");
    await page.keyboard.press("Enter");
  };

  await page.goto(url);
  await shows("#sign-in");
  await page.keyboard.type(`${token}\n`);
  await shows("#welcome");
  await (await page.$("#picker")).uploadFile(file);
  await shows("#attached", "sales.csv");
  await asks("What sells best?");
  await clicks("button", "Approve");
  await page.waitForFunction(() => document.querySelectorAll(".approval").length === 1);
  await clicks(".approval input");
  await page.keyboard.type("not her\n");
  await page.waitForFunction(() => document.querySelector(".answer img")?.naturalWidth === 64);
  await page.$eval("#told", (told) => new MutationObserver(() => (window.firstTold ||= told.textContent)).observe(told, { childList: true })); // it soon goes
  await clicks("button", "Copy the answer");
  await page.waitForFunction(() => window.firstTold === "Copied");
  await clicks("#question");
  await asks("And next?");
  await shows(".draft", "Let me see.");
  await clicks("#cancel");
  await clicks(".stop button", "Go on");
  await shows(".answer", "Coffee is next.");
  await clicks("#more");
  await clicks("#rename");
  await shows("#renaming");
  await page.keyboard.type("Drinks\n");
  await shows("#conversations", "Drinks");
  if (process.env.RECKON_SCREENSHOTS) await page.screenshot({ path: `${process.env.RECKON_SCREENSHOTS}/firefox.png` });
  await clicks("#sign-out");
  await shows("#sign-in");
}

(async () => {
  // With no names resolved, Firefox reaches nothing but the page on loopback.
  const extraPrefsFirefox = { "network.dns.disabled": true, "network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false };
  const browser = await puppeteer.launch({ browser: "firefox", executablePath, extraPrefsFirefox, timeout: 120_000, defaultViewport: { width: 1280, height: 860 } });
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  try {
    await walk(page);
  } catch (error) {
    console.error(error, await page.evaluate(() => document.body.innerText));
    process.exitCode = 1;
  } finally {
    await browser.close();
  }
})();
