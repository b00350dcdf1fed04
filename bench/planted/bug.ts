const planted: string | undefined = process.env.PLANTED_BUG;

/** Whether this bug is switched on. With none on, every loop in this folder is sound. */
export function bug(name: string): boolean {
  return name === planted;
}
