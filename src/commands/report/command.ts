import type { Report } from '../../report/collect.ts';
import type { ReportFile } from './output.ts';
import { printable } from '../../model/format.ts';
import { ProblemError, UsageError } from '../../model/problem.ts';
import { listFlag, operands, parseFlag, refuse, type Command, type Flags } from '../command.ts';
import { declareReplayFlags, resolveReplayFlags } from '../input-flags.ts';
import { declareSourceFlags } from '../source-flags.ts';

const SUMMARY = 'Draw a timeline and the findings';

function parseOutput(path: string): ReportFile {
  const format = (['html', 'svg', 'png'] as const).find((ending) =>
    path.toLowerCase().endsWith(`.${ending}`),
  );
  if (!format) throw new Error('expected a name that ends in .html, .svg or .png');
  return { path, format };
}

async function fromFile(file: string, flags: Flags, names: string[]): Promise<Report> {
  refuse(flags, ['url', 'range', 'duration'], 'does not go with a file');
  const choice = { ...(await resolveReplayFlags(flags)), names };
  const { logReport } = await import('../../report/from-log.ts');
  const { Progress } = await import('../../views/terminal.ts');
  const name = file === '-' ? 'stdin' : file;
  const progress = new Progress(process.stderr, name);
  try {
    const reading = logReport(file, { ...choice, onProgress: progress.update.bind(progress) });
    const { report, remarks } = await reading.finally(() => progress.clear());
    // In a terminal they are a part of the report.
    if (flags.output)
      for (const remark of remarks) process.stderr.write(`gpumem: ${printable(`${name}: ${remark}`)}\n`);
    return report;
  } catch (error) {
    const isUnreadable = error instanceof ProblemError && !(error instanceof UsageError);
    throw isUnreadable ? new ProblemError(`cannot read ${name}: ${error.message}`) : error;
  }
}

export const reportCommand: Command = {
  usage: 'report',
  summary: SUMMARY,
  declare: (parser) =>
    declareSourceFlags(declareReplayFlags(parser))
      // yargs drops a lone - from declared positionals.
      .strict(false)
      .strictOptions()
      .usage(
        `$0 report [FILE]\n\n${SUMMARY}: of a log or an incident (- is stdin), of a daemon, or of this machine.`,
      )
      .option('output', {
        alias: 'o',
        type: 'string',
        describe: 'A file that ends in .html, .svg or .png',
        defaultDescription: 'the terminal',
      })
      .option('device', { type: 'string', describe: 'Only these, with commas: 0, 7/2 or a uuid' })
      .option('range', {
        type: 'string',
        describe: 'How far back to look, up to 24h',
        defaultDescription: '1h',
      })
      .option('duration', {
        type: 'string',
        describe: 'How long to sample, with no file and no daemon',
        defaultDescription: '10s',
      })
      .example('$0 report gpu.csv --output gpu.html', 'One offline page, with zoom and hover')
      .example('$0 report --url localhost --range 6h -o node.png', "A picture of a daemon's history")
      .example('$0 report --duration 60', 'Sample for a minute, then draw in the terminal')
      .epilogue('Exits with 3 on a leak or a forecast, 1 if it cannot read or write, and 2 on wrong usage.'),
  async run(flags) {
    const [file, second] = operands(flags);
    if (second !== undefined) throw new UsageError('report takes one file', 'gpumem analyze takes several');
    const output = parseFlag(flags, 'output', parseOutput);
    const devices = listFlag(flags, 'device', String);
    const { checkWritable, deliver } = await import('./output.ts');
    if (output) checkWritable(output);
    const report =
      file === undefined
        ? await (await import('./from-source.ts')).fromSource(flags, devices)
        : await fromFile(file, flags, devices);
    await deliver(report, output);
    return report.hasFinding ? 3 : 0;
  },
};
