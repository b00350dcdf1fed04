/** A process starts a minute before its first run, on a Monday. Like every time in a scenario, it is local. */
export const PROCESS_STARTS_AT = '2027-01-04T09:59';
export const USUAL_HOUR = 10;

/** One of each weekday, Sunday first, all after the process has started. */
export const DAYS = ['10', '11', '05', '06', '07', '08', '09'].map((day) => `2027-01-${day}`);
/** Either side of office hours, and the last seconds of a day. */
export const TIMES = [
  '00:00',
  '03:00',
  '07:00',
  '08:30',
  '10:00',
  '12:30',
  '15:00',
  '17:30',
  '19:00',
  '22:00',
  '23:59:59',
];
