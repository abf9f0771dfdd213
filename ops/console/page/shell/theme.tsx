import { useLayoutEffect, useState } from 'preact/hooks';
import { Choice } from '../parts/controls.js';

export function Theme() {
  const [theme, setTheme] = useState(() => localStorage.getItem('theme') ?? '');

  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
    localStorage.setItem('theme', theme);
  }, [theme]);

  return (
    <Choice
      label="Theme"
      value={theme}
      options={[
        ['', 'Auto'],
        ['light', 'Light'],
        ['dark', 'Dark'],
      ]}
      onChange={setTheme}
    />
  );
}
