import { useEffect } from 'preact/hooks';
import { href } from '../data/route.js';
import { VIEWS } from './views.js';

const CHORD_MS = 1500;

/** `g` and a view's key go to that view, and `/` to its search field. */
export function useShortcuts(): void {
  useEffect(() => {
    let goUntil = 0;

    function press(event: KeyboardEvent) {
      const { key, target, timeStamp, ctrlKey, metaKey, altKey } = event;
      const field = (target as Element).closest(
        'input:not([type=range]), textarea, select, dialog',
      );

      if (key === 'Escape' && field && !field.closest('dialog')) {
        event.preventDefault();
        document.querySelector('main')?.focus({ preventScroll: true });
      }
      if (field || ctrlKey || metaKey || altKey) return;

      const view = timeStamp < goUntil && VIEWS.find((it) => it.key === key);
      goUntil = key === 'g' ? timeStamp + CHORD_MS : 0;
      if (view) location.hash = href(view.name);

      if (key === '/') {
        event.preventDefault();
        document.querySelector<HTMLElement>('input[type=search]')?.focus();
      }
    }

    addEventListener('keydown', press);
    return () => removeEventListener('keydown', press);
  }, []);
}
