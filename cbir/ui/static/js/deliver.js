// Sending the user's work, which must outlast a server that is away for a while.

import { toast } from "./dialogs.js";

const RETRY_MILLISECONDS = 1000;
const MOST_FAILURES = 5;
// No answer, or a restarted server that wants its new token.
const AWAY = [0, 401];

/** Repeat `request` while the server is away. A refusal is shown and thrown. */
export async function deliver(request, what) {
  for (let failures = 0; ; ) {
    try {
      return await request();
    } catch (error) {
      const willRetry = AWAY.includes(error.status) || (error.status >= 500 && ++failures < MOST_FAILURES);
      toast(willRetry ? `${error.message} Your latest ${what} wait in this tab.` : error.message, "alert");
      if (!willRetry) throw error;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}
