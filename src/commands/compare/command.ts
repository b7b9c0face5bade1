import { UsageError } from '../../model/problem.ts';
import { parseSize } from '../../model/units.ts';
import { chosenFormat, FORMAT_FLAG, operands, parseFlag, type Command } from '../command.ts';
import { declareInputFlags, resolveInputFlags } from '../input-flags.ts';
import type { MaxIncrease } from './changes.ts';

/** A bare number could be either. */
function parseMaxIncrease(text: string): MaxIncrease {
  const percent = /^(\d*\.?\d+) ?%$/.exec(text)?.[1];
  if (percent) return { share: Number(percent) / 100 };
  if (/^[\d.]+ ?[kmgtb]/i.test(text) || Number(text) === 0) return { bytes: parseSize(text) };
  throw new Error('expected a percentage or a size, such as 5% or 500MiB');
}

export const compareCommand: Command = {
  usage: 'compare',
  summary: 'Show what changed between two summaries or recordings',
  declare: (parser) =>
    declareInputFlags(parser)
      .strict(false)
      .strictOptions()
      .usage('$0 compare BEFORE AFTER\n\nShow what changed between two summaries or recordings. - is stdin.')
      .option('max-increase', {
        type: 'string',
        describe: "The most that a device's peak may rise: 5% or 500MiB",
      })
      .option('format', FORMAT_FLAG)
      .example('$0 compare main.json branch.json', 'Two files of run --summary')
      .example('$0 compare main.json branch.json --max-increase 5%', 'Fail a CI job that takes more')
      .epilogue(
        'Exits with 3 past the limit, and 1 if a file cannot be read or the limit cannot be checked.',
      ),
  async run(flags) {
    const [before, after, ...more] = operands(flags);
    if (before === undefined || after === undefined || more.length > 0)
      throw new UsageError('compare needs two files', 'As in: gpumem compare before.json after.json');
    if (before === '-' && after === '-') throw new UsageError('stdin can be read only once');
    const maxIncrease = parseFlag(flags, 'max-increase', parseMaxIncrease);
    const [format, input] = [chosenFormat(flags), await resolveInputFlags(flags)];
    return (await import('./compare.ts')).compareFiles([before, after], { maxIncrease, format, input });
  },
};
