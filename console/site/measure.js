// Sizes for the pictures, which are drawn at the size at which they are shown.

const ruler = document.createElement("canvas").getContext("2d");

/** The room within a card. This follows the paddings of frame.css and widgets.css. */
export function contentWidth() {
  const { clientWidth } = document.body;
  return Math.min(clientWidth, 1240) - (innerWidth <= 720 ? 50 : 74);
}

/**
 * SVG neither wraps nor cuts a text by itself.
 * @param {string} text
 * @param {number} width
 * @param {string} font Its weight and size.
 */
export function fitted(text, width, font) {
  if (!ruler) return text;
  ruler.font = `${font} Inter, system-ui, "Segoe UI", sans-serif`;
  const whole = ruler.measureText(text).width;
  if (whole <= width) return text;
  const letters = [...text];
  letters.length = Math.max(0, Math.ceil((letters.length * width) / whole));
  while (letters.length && ruler.measureText(`${letters.join("")}…`).width > width) letters.pop();
  return `${letters.join("")}…`;
}
