/** The themes and topics that `explorer.py` builds, and the documents of `documents.py`. */

import { decompressText } from "compression";

export const data = JSON.parse(await decompressText("report-data"));
