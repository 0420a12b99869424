// The main path of the page in Firefox, by real keys and clicks. TestPageInFirefox runs it.

const puppeteer = require("puppeteer-core");

const [executablePath, url, token, file] = process.argv.slice(2);

async function walk(page) {
  const shows = (selector, text = "") =>
    page.waitForFunction((s, t) => [...document.querySelectorAll(s)].find((e) => e.checkVisibility() && e.textContent.includes(t)), {}, selector, text);
  const clicks = async (selector, text) => {
    await shows(selector, text);
    await new Promise((resolve) => setTimeout(resolve, 300)); // for the page to come to rest
    await (await shows(selector, text)).asElement().click();
  };

  await page.goto(url);
  await shows("#sign-in");
  await page.keyboard.type(`${token}\n`);
  await shows("#welcome");
  await (await page.$("#picker")).uploadFile(file);
  await shows("#attached", "sales.csv");
  await page.keyboard.type("What sells best?\n");
  await clicks("button", "Approve");
  await page.waitForFunction(() => document.querySelectorAll(".approval").length === 1);
  await clicks(".approval input");
  await page.keyboard.type("not her\n");
  await page.waitForFunction(() => document.querySelector(".answer img")?.naturalWidth === 64);
  await clicks("button", "Copy the answer");
  await shows("#told", "Copied");
  await clicks("#question");
  await page.keyboard.type("And next?\n");
  await shows(".draft", "Let me see.");
  await clicks("#cancel");
  await clicks(".stop button", "Go on");
  await shows(".answer", "Coffee is next.");
  await clicks("#more");
  await clicks("#rename");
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
  page.setDefaultTimeout(60_000);
  try {
    await walk(page);
  } catch (error) {
    console.error(error, await page.evaluate(() => document.body.innerText));
    process.exitCode = 1;
  } finally {
    await browser.close();
  }
})();
