// Runs the storyboards through the SDK's `comply`, which takes options that its command does not.
// The arguments are the seller's URL, the options as JSON, and the file for the report.

import { writeFileSync } from "node:fs";
import { comply, formatComplianceResultsJSON } from "@adcp/sdk/testing";

const [url, options, report] = process.argv.slice(2);
writeFileSync(report, formatComplianceResultsJSON(await comply(url, JSON.parse(options))));
process.exit();
